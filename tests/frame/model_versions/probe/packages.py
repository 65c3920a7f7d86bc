SCRIPTED = "tests.frame.model_versions.probe.plugins:Scripted"


def write_package(site, name, **plugins):
    """Leave in the folder `site` what pip leaves for a package with these entry points."""
    folder = site / f"{name}-2.5.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 2.5\n")
    lines = "".join(f"{key} = {target}\n" for key, target in plugins.items())
    (folder / "entry_points.txt").write_text(f"[qms.plugins]\n{lines}")
