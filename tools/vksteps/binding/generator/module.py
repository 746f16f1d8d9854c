"""Write generated.py: a signature for each function and struct, and the tables behind them."""

from vksteps.binding.generator.facts import MACROS, Api, Member, declare_macro


def write(api: Api) -> str:
    parameters = {name: _rows(command.parameters) for name, command in api.commands.items()}
    fields = {
        name: _rows([each for each in members if each.role != "number"])
        for name, members in sorted(api.structs.items())
    }
    structure_types = {name: api.constants[each] for name, each in api.structure_types.items()}
    exported = [name for name, command in api.commands.items() if command.is_exported]
    tables = {
        "CONSTANTS": api.constants,
        "STRUCTURE_TYPES": structure_types,
        "PARAMETERS": parameters,
        "FIELDS": fields,
        "EXPORTED": (*exported, *MACROS),
    }
    lines = ['"""Generated. `functions.repair` supplies `call`, `build` and `lib`."""']
    lines += [f"{name} = {table!r}" for name, table in tables.items()]
    lines += [f"{declare_macro(name)} return {formula}" for name, formula in MACROS.items()]
    for name, command in api.commands.items():
        names = ", ".join(each.name for each in command.parameters)
        lines.append(f"def {name}({_signature(command.parameters)}):")
        lines.append(f"    return call({name!r}, lib.{name}, ({names},))")
    for name, members in sorted(api.structs.items()):
        defaults: dict[str, object] = dict.fromkeys(each.name for each in members)
        if api.types[name].kind == "struct":  # a union has to know which member was given
            counts = {each.length for each in members}
            numbers = [each.name for each in members if each.role == "number"]
            defaults |= {number: 0 for number in numbers if number not in counts}
        if name in structure_types:
            defaults["sType"] = structure_types[name]
        signature = [f"{field}={default}" for field, default in defaults.items()]
        lines.append(f"def {name}(cls, {', '.join(signature)}):")
        lines.append(f"    return build({name!r}, ({', '.join(defaults)},))")
    return "\n".join(lines) + "\n"


def _signature(parameters: list[Member]) -> str:
    """After one default, Python wants one for each parameter. `call` refuses the `...`."""
    words, default = [], ""
    for each in parameters:
        words.append(each.name + ("=None" if each.can_be_left_out else default))
        if each.can_be_left_out:
            default = "=..."
    return ", ".join(words)


def _rows(members: list[Member]) -> tuple[tuple[str, str, str, bool], ...]:
    return tuple((each.name, each.role, each.length, each.optional) for each in members)
