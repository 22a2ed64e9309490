//! The `nodegroup` package: the portable resource, on each cloud that it is built with.

pub mod vendors;

use std::sync::Arc;

use nodegroup_group::Catalog;
use nodegroup_plugin::{Json, Package, Provider, Shape, schema::Types};
use serde_json::json;

const NAME: &str = "nodegroup";

/// The package as the engine sees it.
pub struct NodeGroups(pub Catalog);

impl Default for NodeGroups {
    fn default() -> Self {
        Self(
            Catalog::default()
                .with::<nodegroup_eks::Eks>()
                .with::<nodegroup_gke::Gke>()
                .with::<nodegroup_aks::Aks>()
                .with::<nodegroup_scaleway::Scaleway>()
                .with::<nodegroup_duplo::Duplo>()
                .with_other_names(include_str!("../../../docs/migration.md")),
        )
    }
}

impl NodeGroups {
    fn resource_description(&self) -> String {
        let commands = self.0.id_forms().map(|(cloud, forms)| {
            let commands = forms.iter().map(|form| format!("pulumi import {} workers '{form}'\n", Self::RESOURCE));
            format!("# {cloud}\n{}", commands.collect::<String>())
        });
        format!("{}\n```sh\n{}```\n", include_str!("resource.md"), commands.collect::<String>())
    }
}

impl Package for NodeGroups {
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const RESOURCE: &str = Catalog::RESOURCE;

    fn schema(&self) -> String {
        let mut types = Types::new(NAME);
        let (inputs, outputs) = (self.0.inputs().to_object(), self.0.outputs().to_object());
        let (settings, state) = (types.properties(&self.0.settings().to_object()), types.properties(&outputs));
        let resource = json!({
            "description": self.resource_description(),
            "inputProperties": types.properties(&inputs),
            "properties": state,
            "required": Types::required(&outputs),
            "listInputs": types.object(&self.0.list_inputs()),
            "stateInputs": {"type": "object", "description": "What is known of a node group that is looked up.", "properties": state},
        });
        let schema = json!({
            "name": NAME,
            "version": Self::VERSION,
            "displayName": "NodeGroup",
            "description": env!("CARGO_PKG_DESCRIPTION"),
            "license": env!("CARGO_PKG_LICENSE"),
            "keywords": ["pulumi", "kubernetes", "category/cloud", "kind/native"],
            "config": {"variables": settings},
            "provider": {
                "description": "Settings for each cloud. With none, the variables and files of each vendor's own tools are used.",
                "inputProperties": settings,
            },
            "resources": {Self::RESOURCE: resource},
            "functions": Json::Object(self.0.functions().iter().map(|function| types.function(function)).collect()),
            "types": types.into_json(),
            "language": {
                "nodejs": {"packageName": "pulumi-nodegroup", "respectSchemaVersion": true},
                "python": {"packageName": "pulumi_nodegroup", "respectSchemaVersion": true, "pyproject": {"enabled": true}},
            },
        });
        format!("{schema:#}\n")
    }

    fn settings(&self) -> &Shape {
        self.0.settings()
    }

    fn configure(&self, settings: &Json, are_checked: bool) -> Result<Arc<dyn Provider>, String> {
        self.0.provider(settings, are_checked)
    }
}
