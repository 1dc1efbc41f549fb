//! What is taken from `krb5.conf`.

/// The files, one after another.
pub(crate) struct Krb5Conf(pub String);

impl Krb5Conf {
    pub fn kdcs(&self, realm: &str) -> Vec<String> {
        let kdcs = self.values(&["realms", realm, "kdc"]).into_iter();
        kdcs.map(|kdc| kdc.trim_start_matches("tcp/").to_owned()).collect()
    }

    /// It may hold tokens such as `%{uid}`.
    pub fn ticket_cache(&self) -> Option<&str> {
        self.values(&["libdefaults", "default_ccache_name"]).first().copied()
    }

    /// `wanted` is a section, any blocks in it, and a name.
    fn values(&self, wanted: &[&str]) -> Vec<&str> {
        let (mut path, mut values) = (Vec::new(), Vec::new());
        for line in self.0.lines().map(|line| line.trim_start_matches('\u{feff}').trim()) {
            if line.starts_with(['#', ';']) {
                continue;
            }
            if let Some((section, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']'))
            {
                path = vec![section];
            } else if line.starts_with('}') {
                path.pop();
            } else if let Some((name, value)) = line.split_once('=') {
                path.push(name.trim());
                // With no value, the block opens on the next line.
                if !matches!(value.trim(), "{" | "") {
                    if path == wanted {
                        values.push(value.trim().trim_matches('"'));
                    }
                    path.pop();
                }
            }
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kdcs_come_from_their_own_realm() {
        let config = Krb5Conf(
            "[realms]\r\n A = {\n  kdc = a1\n  # kdc = old\n  names = {\n   kdc = no\n  }\n\
                      \tkdc=tcp/a2:750\n }\n B =\n {\n  kdc = b\n }"
                .into(),
        );
        assert_eq!(config.kdcs("A"), ["a1", "a2:750"]);
        assert_eq!(config.kdcs("B"), ["b"]);
    }
}
