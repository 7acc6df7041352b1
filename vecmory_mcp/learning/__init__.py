"""Pure judgements about text: what is a rule, a repeat, a breach, a dead end or a secret."""
