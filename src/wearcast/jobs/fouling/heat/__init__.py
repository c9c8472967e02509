"""From temperatures and flows to fouling resistance, by way of a heat balance."""
