"""A CycloneDX bill of materials. It has no time or serial number, which would differ by build."""

def _entry(component):
    entry = {
        "type": "library",
        "bom-ref": component["purl"],
        "name": component["name"],
        "version": component["version"],
        "purl": component["purl"],
        "scope": "required" if component["linked"] else "excluded",
        "licenses": [{"expression": component["license"]}],
    }
    if "sha256" in component:
        entry["hashes"] = [{"alg": "SHA-256", "content": component["sha256"]}]
    return entry

def sbom(product, architecture, components):
    """Returns the text of the bill for one binary."""
    bill = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {
            "component": {
                "type": "application",
                "bom-ref": product["name"],
                "name": product["name"],
                "version": product["version"],
                "description": product["description"],
                "purl": "pkg:generic/{name}@{version}?arch=".format(**product) + architecture,
                "licenses": [{"expression": product["license"]}],
            },
        },
        "components": [_entry(component) for component in components],
    }
    return json.encode_indent(bill, indent = "  ") + "\n"
