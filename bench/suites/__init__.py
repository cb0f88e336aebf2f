"""Each file here is one suite: a module with a function `run(bench: Bench)`."""
