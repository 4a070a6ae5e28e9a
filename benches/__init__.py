"""Side-by-side benchmarks. Run each as a module, at the root of the repository."""
