"""What can be read off Z3's terms. Only `proofs` imports this, so that the plugin starts without Z3."""
