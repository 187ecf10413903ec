"""Side-by-side timings, load figures and the soak test. Linux only: memory is read from /proc."""
