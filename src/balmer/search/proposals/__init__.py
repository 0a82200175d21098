"""How a parent becomes a child: random parts, guided pursuit and the moves built on both."""
