"""The Lark grammar, its parse table and the editor grammars."""
