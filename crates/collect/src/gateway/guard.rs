//! The address guard: data must never steer a request to a private address.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

#[derive(Debug, thiserror::Error)]
#[error("{0} is a private address (--allow-private admits it)")]
pub struct Refused(pub IpAddr);

#[derive(Clone)]
pub struct Guard {
    pub allowed: Arc<[IpNet]>,
}

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => !iprfc::RFC6890.contains(&v4) && !v4.is_multicast(),
        // NAT64 reaches the IPv4 address in the last 32 bits.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        IpAddr::V6(v6) => v6.segments()[0] & 0xe000 == 0x2000 && !iprfc::RFC6890.contains(&v6),
    }
}

impl Guard {
    pub fn vet(&self, address: IpAddr) -> Result<(), Refused> {
        let is_allowed = self.allowed.iter().any(|range| range.contains(&address.to_canonical()));
        if is_allowed || is_public(address) { Ok(()) } else { Err(Refused(address)) }
    }

    /// The addresses that may be connected to, or the refusal if there are none.
    pub fn admit(&self, addresses: impl Iterator<Item = SocketAddr>) -> Result<Vec<SocketAddr>, Refused> {
        let (admitted, refused): (Vec<_>, Vec<_>) = addresses.partition(|address| self.vet(address.ip()).is_ok());
        refused.first().filter(|_| admitted.is_empty()).map_or(Ok(admitted), |address| Err(Refused(address.ip())))
    }
}

/// The connection uses the very addresses that were vetted, so a name cannot change in between.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let admitted = guard.admit(tokio::net::lookup_host((name.as_str(), 0)).await?)?;
            Ok(Box::new(admitted.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_pass() {
        let private = "0.0.0.0 127.0.0.2 10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 198.18.0.1 192.0.2.1 224.0.0.1 \
            240.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001:db8::1";
        let public = "1.2.3.4 172.32.0.1 100.128.0.1 2a00::1 ::ffff:1.2.3.4 64:ff9b::102:304";
        private.split(' ').for_each(|address| assert!(!is_public(address.parse().unwrap()), "{address}"));
        public.split(' ').for_each(|address| assert!(is_public(address.parse().unwrap()), "{address}"));
    }
}
