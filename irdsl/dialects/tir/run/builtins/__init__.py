"""The meanings that the rows of TIR's intrinsics name. Each takes the frame and the call."""
