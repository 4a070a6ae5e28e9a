"""The rivals. Each library is imported only by the worker process that runs it."""
