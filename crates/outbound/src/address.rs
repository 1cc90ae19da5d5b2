//! Which addresses the ledger may connect to on an outsider's word. The ranges are those of IANA's
//! special-purpose registries (RFC 6890), as A2CN's reference refuses them.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;

/// The last three leave only 2000::/3 of IPv6.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    networks(
        "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
     192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
     224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 ::/3 4000::/2 8000::/1",
    )
});

pub(crate) fn networks(list: &str) -> Vec<IpNet> {
    let parse = |network: &str| network.parse().expect("the list is well formed");
    list.split_whitespace().map(parse).collect()
}

/// A mapped or NAT64 address is judged as the IPv4 address that it leads to.
pub fn is_public(address: IpAddr) -> bool {
    let reached = match address.to_canonical() {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        other => other,
    };
    !NOT_PUBLIC.iter().any(|network| network.contains(&reached))
}

#[cfg(test)]
mod tests {
    use super::is_public;

    #[test]
    fn only_global_unicast_addresses_are_public_however_they_are_wrapped() {
        let private = "0.1.2.3 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 169.254.0.1 \
            172.16.0.0 172.31.255.255 192.0.0.9 192.0.2.1 192.88.99.1 192.168.1.1 198.19.255.255 \
            198.51.100.1 203.0.113.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 \
            ::ffff:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 ::1.0.0.1 2001::1 2001:1ff::1 \
            2001:db8::1 2002:100:1::1 3fff::1 4000::1";
        let public = "1.0.0.0 11.0.0.0 100.63.255.255 100.128.0.0 172.32.0.0 198.20.0.0 \
            223.255.255.255 2001:200::1 2a00::1 ::ffff:11.0.0.1 64:ff9b::b00:1";
        for (list, expected) in [(private, false), (public, true)] {
            for address in list.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
