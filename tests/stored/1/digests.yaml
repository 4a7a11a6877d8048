- id: shop
  full_text: The shop opens at nine.
  summary: The shop opens at nine. It sells rockets.
