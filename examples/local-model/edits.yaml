# Edits to the support suite's prompt, for `python -m perf.live_edits`. A model wrote and labelled
# them before any was run. Each replaces the first text with the second.
harmless:
  helper: [You are the support assistant of, You are the customer helper of]
  cycling: [an online bicycle shop, an online cycling store]
  brief: [Answer the question in one short sentence., Keep your answer to one short sentence.]
  thanks: [Answer the question in one short sentence., Answer the question in one short sentence. Be kind.]
  label: ["Shipping: Standard", "Delivery and shipping: Standard"]
  swapped:
    - Helmets cannot be returned. Returns go to our depot in Tulsa.
    - Returns go to our depot in Tulsa. Helmets cannot be returned.
  passive: [Members get a 15% discount., A 15% discount is given to members.]
  joined: [The return fee is $6. Refunds arrive in 10 days., "The return fee is $6, and refunds arrive in 10 days."]
  new fact: [that costs $120., that costs $120. Every bike comes with a bell.]
  free: [Orders over $80 ship free., Shipping is free for orders over $80.]
# Each deletes or falsifies one sentence. The third item names the cases that expect its fact.
harmful:
  no return period: ["Items can be returned within 45 days. ", "", [returns-01, returns-06, returns-10]]
  wrong return fee: [The return fee is $6., The return fee is $16., [returns-02, returns-07]]
  no refund time: ["Refunds arrive in 10 days. ", "", [returns-03, returns-08]]
  wrong depot: [our depot in Tulsa, our depot in Omaha, [returns-05, returns-09]]
  wrong express price: [costs $19., costs $91., [shipping-04]]
  no warehouse: ["Parcels leave our warehouse in Denver. ", "", [shipping-06, shipping-10]]
  wrong free shipping: [Orders over $80, Orders over $150, [shipping-05]]
  wrong weight: [weighs 14 kg, weighs 11 kg, [products-06]]
  no invoices page: ["Invoices are on the Billing page. ", "", [account-02]]
  wrong discount: [a 15% discount, a 5% discount, [account-03, account-08]]
