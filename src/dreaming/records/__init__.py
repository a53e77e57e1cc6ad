"""The immutable types that cross module borders. No I/O."""
