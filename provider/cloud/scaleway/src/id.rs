//! Regions, zones, and ids with or without one of them in front.

use std::fmt;

use nodegroup_group::{Error, Result};

use crate::block::Block;

/// A region in its current spelling, such as `fr-par`. Regions that Scaleway opens later pass too.
pub fn region(text: &str) -> Option<String> {
    let text = text.to_ascii_lowercase();
    let is_code = |code: &str, length| code.len() == length && code.bytes().all(|c| c.is_ascii_lowercase());
    match text.as_str() {
        "par1" => Some("fr-par".into()),
        "ams1" => Some("nl-ams".into()),
        name => name.split_once('-').is_some_and(|(land, city)| is_code(land, 2) && is_code(city, 3)).then_some(text),
    }
}

/// A zone in its current spelling, such as `fr-par-1`.
pub fn zone(text: &str) -> Option<String> {
    let (name, number) = text.rsplit_once('-').filter(|(name, _)| name.contains('-'))?;
    Some(format!("{}-{}", region(name)?, number.parse::<u8>().ok()?))
}

pub fn region_of_zone(zone: &str) -> &str {
    zone.rsplit_once('-').map_or(zone, |(region, _)| region)
}

/// An id as the user gave it.
#[derive(Debug, PartialEq, Eq)]
pub struct Given {
    /// The region or zone in front.
    pub locality: Option<String>,
    pub uuid: String,
}

impl Given {
    pub fn regional(text: &str) -> Option<Self> {
        Self::parse(text, region)
    }

    pub fn zonal(text: &str) -> Option<Self> {
        Self::parse(text, zone)
    }

    fn parse(text: &str, read_locality: fn(&str) -> Option<String>) -> Option<Self> {
        let (locality, uuid) = match text.split_once('/') {
            Some((locality, uuid)) => (Some(read_locality(locality)?), uuid),
            None => (None, text),
        };
        let is_uuid = uuid.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && uuid.bytes().all(|c| c == b'-' || c.is_ascii_hexdigit());
        is_uuid.then(|| Self { locality, uuid: uuid.to_ascii_lowercase() })
    }
}

/// A pool, a cluster or a Private Network, with its region.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Regional {
    pub region: String,
    pub uuid: String,
}

impl Regional {
    /// Reads a pool's id.
    pub fn parse(text: &str) -> Result<Self> {
        match Given::regional(text) {
            Some(Given { locality: Some(region), uuid }) => Ok(Self { region, uuid }),
            _ => Err(Error::refused(format!("{text:?} is not the id of a Scaleway pool, such as fr-par/<uuid>"))),
        }
    }

    /// The cluster of a block that has been located or read.
    pub fn cluster_of(block: &Block) -> Result<Self> {
        let region = block.region.clone().ok_or_else(|| Error::refused("the cluster's region is not known"))?;
        Ok(Self { region, uuid: block.cluster_id.clone() })
    }

    /// Something else in the same region.
    pub fn neighbour(&self, uuid: &str) -> Self {
        Self { region: self.region.clone(), uuid: uuid.into() }
    }
}

impl fmt::Display for Regional {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.region, self.uuid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UUID: &str = "0a1b2c3d-0000-4000-8000-00000000000f";

    #[test]
    fn an_id_is_read_in_any_spelling() {
        let id = Regional::parse(&format!("AMS1/{}", UUID.to_uppercase())).unwrap();
        assert_eq!(id.to_string(), format!("nl-ams/{UUID}"));
        assert_eq!(Given::zonal(UUID), Some(Given { locality: None, uuid: UUID.into() }));
    }

    #[test]
    fn other_shapes_are_not_pools() {
        for text in [UUID, &format!("fr-par-1/{UUID}"), &format!("{UUID}/{UUID}"), &format!("fr-par/{UUID}/x"), "é-é/é"]
        {
            assert!(Regional::parse(text).is_err(), "{text}");
        }
    }
}
