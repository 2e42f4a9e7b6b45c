"""The dumps of TileLang, which prints its IR with a fork of TVM's printer."""
