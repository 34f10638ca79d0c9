"""What formulations are made of: atoms, the structures that combine them, and the record that names one."""
