"""Stories that `make fixtures` plays against the fakes, and that the tests replay."""
