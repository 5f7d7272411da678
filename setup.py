"""Pass the facts in settings.ini to setuptools."""

from configparser import ConfigParser

from setuptools import setup

settings = ConfigParser(interpolation=None, default_section="")
settings.read("settings.ini", encoding="utf-8")
package = settings["DEFAULT"]
extras = {name: value.split() for name, value in settings["extras"].items()}
every_extra = [requirement for extra in extras.values() for requirement in extra]

setup(
    author=package["author"],
    license_expression=package["license"],
    keywords=package["keywords"].split(),
    install_requires=package["requirements"].split(),
    extras_require={**extras, "dev": every_extra + settings["dev"]["requirements"].split()},
)
