from configparser import ConfigParser

settings = ConfigParser()
settings.read("settings/production.ini")
assert dict(settings["server"]) == {"port": "443", "workers": "16", "idle_seconds": "30"}
assert dict(settings["database"]) == {"name": "shop", "pool_size": "40", "retries": "3"}
