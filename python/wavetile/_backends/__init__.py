"""The back ends: plain classes of one protocol, and the function that chooses among them.

Only `protocol`, `native` and `choice` can be imported without PyTorch.
"""
