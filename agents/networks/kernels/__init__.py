"""The kernels from which the compiled forms of the dense networks are built.

A compiled form is a whole forward pass in one call, for playing on a CPU. Torch takes some thirty
calls for one, which is most of the time of a small batch, and threads queue for the GIL between
them. In a compiled form, a position's outputs do not depend on the rest of its batch.
"""
