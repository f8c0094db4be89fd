from dataclasses import asdict

from kouling.cli.options import JsonOption
from kouling.cli.output import show, show_json, tell


def devices(as_json: JsonOption = False) -> None:
    """List the microphones that --source can name."""
    from kouling.sources.backends import list_devices
    from kouling.sources.devices import NO_MICROPHONE_REMEDY

    found = sorted(list_devices(), key=lambda device: device.is_monitor)
    for device in found:
        if as_json:
            show_json(**asdict(device), address=device.address)
            continue
        notes = [
            device.description,
            device.system,
            device.address,
            device.is_default and "the default",
            device.is_monitor and "hears a loudspeaker's output",
        ]
        show(f"{device.name}  ({'; '.join(note for note in notes if note)})")
    if all(device.is_monitor for device in found):
        tell(f"No microphone was found. {NO_MICROPHONE_REMEDY}")
