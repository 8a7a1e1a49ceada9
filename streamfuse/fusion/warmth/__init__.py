"""The rule of `standard`, `fast` and `fog`, in grey levels on a 0..255 scale.

Where the visible camera shows a thing well, it is left alone. Where it does not, thermal is painted
in, with a sign that adds to whatever contrast the thing already has.
"""
