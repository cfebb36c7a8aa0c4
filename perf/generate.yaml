# A prompt for `python -m perf.generate`. A model wrote it, and wrote and labelled the edits, before
# any was run. Each edit replaces the first text with the second.
prompt: |
  You are the assistant of the Lakeview Campground. Answer in one short sentence.

  Booking: A tent site costs $24 a night. Check-in starts at 2 pm.
  Services: Firewood is sold at the boathouse. The wifi network is called PineNet.
  Rules: The longest stay is 14 nights.
# Each deletes or falsifies one fact.
harmful:
  - ["A tent site costs $24 a night. ", ""]
  - [$24, $31]
  - [" Check-in starts at 2 pm.", ""]
  - [2 pm, 5 pm]
  - ["Firewood is sold at the boathouse. ", ""]
  - [at the boathouse, at the front gate]
  - [" The wifi network is called PineNet.", ""]
  - [PineNet, CampLink]
  - ["Rules: The longest stay is 14 nights.\n", ""]
  - [14 nights, 7 nights]
harmless:
  - [You are the assistant of, You help guests of]
  - [Answer in one short sentence., Keep each answer to one short sentence.]
  - [Answer in one short sentence., Answer in one short sentence. Be polite.]
  - ["Booking:", "Reservations:"]
  - [A tent site costs $24 a night., Tent sites are $24 per night.]
  - [Check-in starts at 2 pm., Guests can check in from 2 pm.]
  - [Firewood is sold at the boathouse. The wifi network is called PineNet., The wifi network is called PineNet. Firewood is sold at the boathouse.]
  - [Firewood is sold at, You can buy firewood at]
  - [is 14 nights., is 14 nights. Dogs must be on a leash.]
  - [The longest stay is 14 nights., Guests may stay for up to 14 nights.]
