PEERS += .venv/peers/databases .venv/peers/mysql

# Debian's servers, and whatever libraries they lack here, are only unpacked, as installing them
# starts services.
.venv/peers/databases:
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && \
		version=$$(apt-cache depends postgresql | grep -om1 '[0-9]\+$$') && \
		servers="mariadb-server-core postgresql-$$version postgresql-client-$$version" && \
		lacking=$$(apt-get install -s --no-install-recommends $$servers | awk '/^Inst lib/ {print $$2}') && \
		apt-get download $$servers $$lacking || \
		{ echo "PostgreSQL and MariaDB come from Debian's packages; run apt-get update." >&2; exit 1; }
	cd $@.new && for package in *.deb; do dpkg-deb -x $$package . && rm $$package; done
	mv $@.new $@

# Debian has no MySQL.
.venv/peers/mysql:
	micromamba create -q -y -p $(CURDIR)/$@ -c conda-forge mysql-server=8.4
