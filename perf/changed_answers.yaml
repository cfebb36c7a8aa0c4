# For each change, the cases whose reply gained, lost or contradicted a fact. Any other reply that
# differs was only rephrased. A model labelled them, without seeing which the gate lists. They hold
# for the replies of SmolLM2-1.7B-Instruct in Q4_K, so label anew for another model or build.
reworded: [shipping-07, returns-06]
reworded again: [returns-06, returns-07, account-03, account-08]
mixed: [
  shipping-04, shipping-07, shipping-09, returns-01, returns-04, returns-05, returns-06, returns-07,
  returns-09, returns-10, products-06, products-07, account-03, account-08,
]
mixed again: [
  shipping-05, shipping-06, shipping-07, shipping-10, returns-02, returns-03, returns-06, returns-07,
  returns-08, returns-10, products-07, account-02, account-03, account-08,
]
