//! Launch templates and their versions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Field, Listing, template_data::TemplateData};
use crate::{
    cloud::StringMap,
    clouds::eks::{
        error::{Error, Result},
        query::{Parameters, iso_time},
        random_hex,
    },
    engine::now,
    syntax::matches_pattern,
};

pub struct LaunchTemplate {
    pub id: String,
    pub name: String,
    pub default_version: usize,
    versions: Vec<TemplateData>,
    tags: StringMap,
    /// By version.
    descriptions: BTreeMap<usize, String>,
    /// By client token: the version that its request made.
    tokens: BTreeMap<String, usize>,
    created_at: f64,
}

impl LaunchTemplate {
    /// The number and the data of a version given as a number, `$Latest` or `$Default`.
    pub fn resolve(&self, version: &str) -> Result<(usize, &TemplateData)> {
        let number = match version {
            "$Latest" => self.versions.len(),
            "$Default" => self.default_version,
            number => number.parse().unwrap_or(0),
        };
        let data = number.checked_sub(1).and_then(|index| self.versions.get(index)).ok_or_else(|| {
            let message = format!("Could not find launch template version {version} for template {}.", self.id);
            Error::new(400, "InvalidLaunchTemplateId.VersionNotFound", message)
        })?;
        Ok((number, data))
    }

    pub fn add_version(&mut self, data: TemplateData) -> usize {
        self.versions.push(data);
        self.versions.len()
    }

    /// The version that an earlier request with this one's token has made.
    fn made_by(&self, parameters: &Parameters) -> Option<usize> {
        self.tokens.get(parameters.get("ClientToken")?).copied()
    }

    /// Keeps the token and the description of the request that made the latest version.
    fn note_request(&mut self, parameters: &Parameters) {
        self.descriptions
            .extend(parameters.get("VersionDescription").map(|text| (self.versions.len(), text.to_owned())));
        self.tokens.extend(parameters.get("ClientToken").map(|token| (token.to_owned(), self.versions.len())));
    }

    fn record(&self) -> Value {
        json!({
            "launchTemplateId": self.id,
            "launchTemplateName": self.name,
            "createTime": iso_time(self.created_at),
            "defaultVersionNumber": self.default_version,
            "latestVersionNumber": self.versions.len(),
            "tagSet": self.tags.iter().map(|(key, value)| json!({"key": key, "value": value})).collect::<Vec<_>>(),
        })
    }

    fn version_record(&self, version: &str) -> Result<Value> {
        let (number, data) = self.resolve(version)?;
        Ok(json!({
            "launchTemplateId": self.id,
            "launchTemplateName": self.name,
            "versionNumber": number,
            "versionDescription": self.descriptions.get(&number),
            "defaultVersion": number == self.default_version,
            "createTime": iso_time(self.created_at),
            "launchTemplateData": data.record(),
        }))
    }
}

#[derive(Default)]
pub struct LaunchTemplates(Vec<LaunchTemplate>);

impl LaunchTemplates {
    pub fn create(&mut self, name: &str, data: TemplateData) -> Result<&mut LaunchTemplate> {
        if !matches_pattern!(r"^[a-zA-Z0-9()./_-]{3,128}$", name) {
            return Err(Error::new(400, "InvalidLaunchTemplateName.MalformedException", "The name is not valid."));
        }
        if self.0.iter().any(|template| template.name == name) {
            let message = "Launch template name already in use.";
            return Err(Error::new(400, "InvalidLaunchTemplateName.AlreadyExistsException", message));
        }
        let (id, name) = (format!("lt-{}", random_hex(17)), name.to_owned());
        let (tags, descriptions, tokens) = Default::default();
        self.0.push(LaunchTemplate {
            id,
            name,
            default_version: 1,
            versions: vec![data],
            tags,
            descriptions,
            tokens,
            created_at: now(),
        });
        let last = self.0.len() - 1;
        Ok(&mut self.0[last])
    }

    pub fn find(&self, id: Option<&str>, name: Option<&str>) -> Result<&LaunchTemplate> {
        Ok(&self.0[self.position(id, name)?])
    }

    pub fn find_mut(&mut self, id: Option<&str>, name: Option<&str>) -> Result<&mut LaunchTemplate> {
        self.position(id, name).map(|index| &mut self.0[index])
    }

    fn position(&self, id: Option<&str>, name: Option<&str>) -> Result<usize> {
        let missing = |code, reference| {
            Error::new(400, code, format!("The specified launch template, with template {reference}, does not exist."))
        };
        match (id, name) {
            (Some(id), None) => (self.0.iter().position(|template| template.id == id))
                .ok_or_else(|| missing("InvalidLaunchTemplateId.NotFound", format!("ID {id}"))),
            (None, Some(name)) => (self.0.iter().position(|template| template.name == name))
                .ok_or_else(|| missing("InvalidLaunchTemplateName.NotFoundException", format!("name {name}"))),
            _ => {
                let message = "Either provide launch template ID or launch template name in the request.";
                Err(Error::new(400, "InvalidParameterCombination", message))
            }
        }
    }

    pub(super) fn handle_create(&mut self, parameters: &Parameters) -> Result<Value> {
        if let Some(template) = self.0.iter().find(|template| template.made_by(parameters).is_some()) {
            return Ok(json!({"launchTemplate": template.record()}));
        }
        let data = TemplateData::default().overlaid_with(parameters)?;
        if parameters.get("TagSpecification.1.ResourceType").is_some_and(|kind| kind != "launch-template") {
            return Err(Error::new(
                400,
                "InvalidParameterValue",
                "That is not a valid taggable resource type for this operation.",
            ));
        }
        let template = self.create(parameters.required("LaunchTemplateName")?, data)?;
        template.note_request(parameters);
        for (tag, key) in parameters.structures("TagSpecification.1.Tag", "Key") {
            template
                .tags
                .insert(key.to_owned(), parameters.get(&format!("{tag}.Value")).unwrap_or_default().to_owned());
        }
        Ok(json!({"launchTemplate": template.record()}))
    }

    /// EC2 does not ask whether anything uses the template.
    pub(super) fn handle_delete(&mut self, parameters: &Parameters) -> Result<Value> {
        let index = self.position(parameters.get("LaunchTemplateId"), parameters.get("LaunchTemplateName"))?;
        Ok(json!({"launchTemplate": self.0.remove(index).record()}))
    }

    pub fn untag(&mut self, id: &str) -> Result<()> {
        self.find_mut(Some(id), None).map(|template| template.tags.clear())
    }

    pub(super) fn describe(&self, listing: &Listing) -> Result<Value> {
        let by_id = listing.parameters.list("LaunchTemplateId").into_iter().map(|id| self.find(Some(id), None));
        let by_name = listing.parameters.list("LaunchTemplateName").into_iter().map(|name| self.find(None, Some(name)));
        let mut templates = by_id.chain(by_name).collect::<Result<Vec<_>>>()?;
        if templates.is_empty() {
            templates.extend(&self.0);
        }
        let fields: [(&str, Field<LaunchTemplate>); 1] = [("launch-template-name", |each| vec![each.name.clone()])];
        let records = listing.filtered(templates, &fields)?.into_iter().map(LaunchTemplate::record);
        listing.page("launchTemplates", records, 1..=200)
    }

    pub(super) fn handle_create_version(&mut self, parameters: &Parameters) -> Result<Value> {
        let template = self.find_mut(parameters.get("LaunchTemplateId"), parameters.get("LaunchTemplateName"))?;
        if let Some(version) = template.made_by(parameters) {
            return Ok(json!({"launchTemplateVersion": template.version_record(&version.to_string())?}));
        }
        let source = match parameters.get("SourceVersion") {
            Some(version) => template.resolve(version)?.1.clone(),
            None => TemplateData::default(),
        };
        template.add_version(source.overlaid_with(parameters)?);
        template.note_request(parameters);
        Ok(json!({"launchTemplateVersion": template.version_record("$Latest")?}))
    }

    pub(super) fn describe_versions(&self, listing: &Listing) -> Result<Value> {
        let parameters = listing.parameters;
        let template = self.find(parameters.get("LaunchTemplateId"), parameters.get("LaunchTemplateName"))?;
        let mut versions: Vec<_> = parameters.list("LaunchTemplateVersion").into_iter().map(str::to_owned).collect();
        if versions.is_empty() {
            versions = (1..=template.versions.len()).rev().map(|number| number.to_string()).collect();
        }
        let records = versions.iter().map(|version| template.version_record(version)).collect::<Result<Vec<_>>>()?;
        listing.page("launchTemplateVersionSet", records.into_iter(), 1..=200)
    }
}
