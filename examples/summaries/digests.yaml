- id: faithful
  full_text: &report |
    Brindle Foods reported 3.5% growth in sales for the third quarter.
    Profit fell to £4.1 million as wheat prices rose.
    The company will open a bakery in Leeds in May.
  summary: |
    Brindle Foods reported 3.5% growth in third quarter sales.
    Profit fell to £4.1 million as wheat prices rose, and the company will open a Leeds bakery in May.

- id: embellished
  full_text: *report
  summary: |
    Brindle Foods reported 3.5% growth in third quarter sales.
    Its chief executive resigned after a dispute with shareholders.
