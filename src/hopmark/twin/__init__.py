"""From measurements to a simulated machine that behaves like the measured one."""
