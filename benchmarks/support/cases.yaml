# Questions to the support assistant of a made-up bicycle shop. Every answer is in its prompt.

- id: shipping-01
  category: shipping
  input: How many days does standard delivery take?
  match: regex
  expected: '(?i)\b(5|five) (business )?days'
- id: shipping-02
  category: shipping
  input: How much does standard delivery cost?
  match: regex
  expected: '\b7\b'
- id: shipping-03
  category: shipping
  input: How many days does express delivery take?
  match: regex
  expected: '(?i)\b(2|two) (business )?days'
- id: shipping-04
  category: shipping
  input: How much does express delivery cost?
  match: regex
  expected: '\b19\b'
- id: shipping-05
  category: shipping
  input: Over what order amount is shipping free?
  match: regex
  expected: '\b80\b'
- id: shipping-06
  category: shipping
  input: Which city is your warehouse in?
  expected: Denver
- id: shipping-07
  category: shipping
  input: Besides the United States, which country do you ship to?
  expected: Canada
- id: shipping-08
  category: shipping
  input: I need my order fast. Which delivery option takes 2 days?
  expected: express
- id: shipping-09
  category: shipping
  input: Which delivery option costs $7?
  expected: standard
- id: shipping-10
  category: shipping
  input: Where will my parcel leave from?
  expected: Denver

- id: returns-01
  category: returns
  input: Within how many days can I return an item?
  match: regex
  expected: '\b45\b'
- id: returns-02
  category: returns
  input: How much is the return fee?
  match: regex
  expected: '\b6\b'
- id: returns-03
  category: returns
  input: How many days does a refund take to arrive?
  match: regex
  expected: '(?i)\b(10|ten) (business )?days'
- id: returns-04
  category: returns
  input: Which items cannot be returned?
  expected: helmet
- id: returns-05
  category: returns
  input: Which city is your returns depot in?
  expected: Tulsa
- id: returns-06
  category: returns
  input: How long do I have to return a saddle?
  match: regex
  expected: '\b45\b'
- id: returns-07
  category: returns
  input: What do you charge for a return?
  match: regex
  expected: '\b6\b'
- id: returns-08
  category: returns
  input: When will my refund arrive?
  match: regex
  expected: '(?i)\b(10|ten) (business )?days'
- id: returns-09
  category: returns
  input: Where do returns go?
  expected: Tulsa
- id: returns-10
  category: returns
  input: My gloves are too small. How long is the return period?
  match: regex
  expected: '\b45\b'

- id: products-01
  category: products
  input: What color is the Comet?
  match: regex
  expected: '(?i)\bred\b'
- id: products-02
  category: products
  input: How much does the Comet cost?
  match: regex
  expected: '\b900\b'
- id: products-03
  category: products
  input: How much does the Comet weigh?
  match: regex
  expected: '\b8 ?k'
- id: products-04
  category: products
  input: What color is the Boulder?
  expected: green
- id: products-05
  category: products
  input: How much does the Boulder cost?
  match: regex
  expected: '\b650\b'
- id: products-06
  category: products
  input: How much does the Boulder weigh?
  match: regex
  expected: '\b14 ?k'
- id: products-07
  category: products
  input: What color is the Sprout?
  expected: yellow
- id: products-08
  category: products
  input: What is your mountain bike called?
  expected: Boulder
- id: products-09
  category: products
  input: What is your road bike called?
  expected: Comet
- id: products-10
  category: products
  input: Which bike is for children?
  expected: Sprout

- id: account-01
  category: account
  input: On which page do I reset my password?
  expected: Security
- id: account-02
  category: account
  input: On which page are my invoices?
  expected: Billing
- id: account-03
  category: account
  input: What discount do members get?
  match: regex
  expected: '\b15\b'
- id: account-04
  category: account
  input: How much does membership cost a year?
  match: regex
  expected: '\b25\b'
- id: account-05
  category: account
  input: At what time does the help line open?
  match: regex
  expected: '(?i)\b(9|nine) ?a\.?m'
- id: account-06
  category: account
  input: On which day is the help line closed?
  expected: Sunday
- id: account-07
  category: account
  input: I forgot my password. Where can I reset it?
  expected: Security
- id: account-08
  category: account
  input: How big is the member discount?
  match: regex
  expected: '\b15\b'
- id: account-09
  category: account
  input: What is the price of membership?
  match: regex
  expected: '\b25\b'
- id: account-10
  category: account
  input: Is there a day when the help line is closed?
  expected: Sunday
