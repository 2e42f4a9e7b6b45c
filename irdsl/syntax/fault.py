"""A syntax error on its way to the parser, which knows the source and makes it a ParseError."""


class Fault(Exception):
    def __init__(self, message: str, start: int, end: int) -> None:
        self.message = message
        self.start = start
        self.end = end
