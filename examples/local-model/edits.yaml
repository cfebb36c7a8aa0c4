# Edits to the support suite's prompt, for `python -m perf.live_edits`. A model wrote and labelled
# them before any was run. Each replaces the first text with the second.
harmless:
  role: [You are the support assistant of, You are the support agent of]
  friendly: [You are the support assistant, You are the friendly support assistant]
  store: [an online bicycle shop, an online bike store]
  please: [Answer the question in one short sentence., Please answer the question in one short sentence.]
  single: [Answer the question in one short sentence., Reply to the question with a single short sentence.]
  polite: [Answer the question in one short sentence., Be polite. Answer the question in one short sentence.]
  introduction: ["\n\nShipping:", "\n\nHere are the facts about the shop.\n\nShipping:"]
  heading: ["Account: Reset", "Your account: Reset"]
  order: [The return fee is $6. Refunds arrive in 10 days., Refunds arrive in 10 days. The return fee is $6.]
  paraphrase: [Parcels leave our warehouse in Denver., All parcels are sent from our warehouse in Denver.]
  new fact: [closed on Sunday., closed on Sunday. We also sell gift cards.]
  split: [that costs $900 and weighs 8 kg., that costs $900. It weighs 8 kg.]
harmful:
  vague returns:
    - Items can be returned within 45 days. The return fee is $6. Refunds arrive in 10 days.
    - Returns are easy and refunds are quick.
  wrong period: [within 45 days, within 30 days]
  no membership: [" Members get a 15% discount. Membership costs $25 a year.", ""]
  no prices or weights:
    - " that costs $900 and weighs 8 kg. The Boulder is a green mountain bike that costs $650 and weighs 14 kg."
    - . The Boulder is a green mountain bike.
