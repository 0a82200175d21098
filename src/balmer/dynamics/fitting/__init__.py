"""How well given equations explain the samples: in the weak form, and by simulation."""
