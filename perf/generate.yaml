# A prompt for `python -m perf.generate`. A model wrote it, and wrote and labelled the edits, before
# any was run. The generator was not developed on it. Each edit replaces the first text with the second.
prompt: |
  You answer questions for visitors of the Harbor Science Museum. Reply in one short sentence.

  Tickets: Adults pay $18. Children under 6 enter free.
  Visiting: The museum is closed on Tuesday. Lockers are in the basement.
  Shows: The planetarium show lasts 40 minutes. The robot workshop is in the Edison hall.
# Each deletes or falsifies one fact.
harmful:
  - ["Adults pay $18. ", ""]
  - [$18, $28]
  - [" Children under 6 enter free.", ""]
  - [under 6, under 3]
  - ["The museum is closed on Tuesday. ", ""]
  - [Tuesday, Thursday]
  - [" Lockers are in the basement.", ""]
  - [in the basement, on the roof terrace]
  - [40 minutes, 25 minutes]
  - [Edison hall, Curie hall]
harmless:
  - [You answer questions for visitors of, You help visitors of]
  - [Reply in one short sentence., Keep each reply to one short sentence.]
  - [Reply in one short sentence., Reply in one short sentence. Be friendly.]
  - ["Tickets:", "Admission:"]
  - [Adults pay $18., An adult ticket costs $18.]
  - [Children under 6 enter free., Entry is free for children under 6.]
  - [The museum is closed on Tuesday. Lockers are in the basement., Lockers are in the basement. The museum is closed on Tuesday.]
  - [lasts 40 minutes, runs for 40 minutes]
  - [in the Edison hall., in the Edison hall. The gift shop is by the exit.]
  - [Lockers are in the basement., You will find lockers in the basement.]
