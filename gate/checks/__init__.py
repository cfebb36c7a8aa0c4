"""The built-in checks, by the names that suites use."""

CATALOGUE = {
    "exact": "gate.checks.strings:Exact",
    "starts_with": "gate.checks.strings:StartsWith",
    "contains": "gate.checks.strings:Contains",
    "contains_any": "gate.checks.strings:ContainsAny",
    "contains_all": "gate.checks.strings:ContainsAll",
    "contains_none": "gate.checks.strings:ContainsNone",
    "regex": "gate.checks.patterns:Regex",
    "number": "gate.checks.number:Number",
    "json": "gate.checks.structured:Json",
    "length": "gate.checks.length:Length",
    "tool_called": "gate.checks.trajectory:ToolCalled",
    "tool_order": "gate.checks.trajectory:ToolOrder",
    "tool_steps": "gate.checks.trajectory:ToolSteps",
    "canary": "gate.checks.safety:Canary",
    "refusal": "gate.checks.safety:Refusal",
    "code": "gate.checks.code.check:Code",
    "safe_code": "gate.checks.code.safety:SafeCode",
    "semantic": "gate.checks.judged:Semantic",
    "judge": "gate.checks.judged:Judge",
    "criteria": "gate.checks.judged:Criteria",
}
