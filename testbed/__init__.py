"""What both the tests and the scripts measure with. It is not part of the installed package."""
