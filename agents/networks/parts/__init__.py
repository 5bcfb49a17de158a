"""The base classes and the torch operations that several kinds of network share."""
