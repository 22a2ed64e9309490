//! What a drain needs to know from AWS.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use nodegroup_group::{Access, Error, Faults, Fresh, Machine, Result, Spec};

use crate::Eks;

impl Eks {
    /// The token is a signed request for the caller's identity, which the cluster sends on to STS.
    pub(crate) async fn cluster_access(&self, spec: &Spec<Self>) -> Result<Access> {
        let place = self.place(&spec.block).await?;
        let cluster = self.cluster(&place, Fresh::ANY).await?;
        let url = self.aws.presign_identity(&place.region, ("x-k8s-aws-id", &place.cluster)).await?;
        Ok(Access {
            endpoint: cluster.endpoint.clone().ok_or_else(|| Error::refused("the cluster has no endpoint yet"))?,
            authority: cluster.certificate_authority.as_ref().and_then(|authority| authority.data.clone()),
            token: format!("k8s-aws-v1.{}", URL_SAFE_NO_PAD.encode(url.as_str())),
        })
    }

    pub(crate) async fn first_machine(&self, spec: &Spec<Self>) -> Result<Option<Machine>> {
        let place = self.place(&spec.block).await?;
        let (region, mut zones) = (place.region.clone(), Vec::new());
        if let Some(id) = &self.cluster(&place, Fresh::ANY).await?.resources_vpc_config.vpc_id {
            let vpc = self.ec2.vpc(&region, id, Fresh::ANY).await?;
            let own = vpc.subnets.iter().filter(|subnet| spec.block.subnet_ids.contains(&subnet.subnet_id));
            zones.extend(own.map(|subnet| subnet.availability_zone.clone()));
        }
        let template = self.checked_template(&region, spec, &mut Faults::default()).await?;
        let names = template
            .and_then(|template| template.instance_type())
            .map_or(spec.instance_types.clone(), |name| vec![name]);
        let Some(first) = names.first() else { return Ok(None) };
        Ok(self.ec2.instance_types(&region, &names).await?.get(first).map(|found| found.machine(zones)))
    }
}
