"""The dense networks' forward passes as one compiled call each, for search on a CPU.

Torch takes some thirty calls for one, which is most of the time of a small batch, and threads queue
for the GIL between them. Here a position's outputs do not depend on the rest of its batch.
"""
