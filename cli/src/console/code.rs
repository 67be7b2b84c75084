//! Reads a function's code for the editor, and writes it back unless somebody else has changed it meanwhile.

use anyhow::{Context, Result, bail, ensure};
use fissile_crds::{Archive, Content, Function, InlineArchive, Origin, Package, PackageSpec, sha256_hex};
use fissile_wire::store;
use futures::TryStreamExt;
use http::StatusCode;
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::files::{Changes, Files};
use crate::code::INLINE_LIMIT;
use crate::commands::package;
use crate::finishing::finish;
use crate::json::Fields;
use crate::kind::Kind;
use crate::serve::exchange::{invalid, refuse};
use crate::session::Session;
use crate::verbs::referring;
use crate::{gateway, object};

const ARCHIVE_LIMIT: usize = 16 << 20;

#[derive(Deserialize)]
pub struct Edit {
    base: String,
    changes: Changes,
}

/// The object that holds a function's code: its Package, or the Function itself.
struct Holder {
    kind: Kind,
    document: Value,
    package: Package,
}

impl Holder {
    async fn of(session: &Session, function: &Function) -> Result<Self> {
        let (kind, name) = match function.package_name().context("this function runs an image, and has no code")? {
            _ if function.has_inline_code() => (Kind::Function, function.name_any()),
            package => (Kind::Package, package.into_owned()),
        };
        Self::new(kind, session.cluster().await?.get(kind, &session.namespace, &name).await?)
    }

    fn new(kind: Kind, document: Value) -> Result<Self> {
        let package = match kind {
            Kind::Function => {
                Package::new("", object::read::<Function>(&document)?.inline_package().unwrap_or_default())
            }
            _ => object::read(&document)?,
        };
        Ok(Self { kind, document, package })
    }

    /// It changes with the code, and not with a status or a setting, which a save leaves alone.
    fn base(&self) -> String {
        let PackageSpec { source, deployment, .. } = &self.package.spec;
        sha256_hex(json!([object::metadata(&self.document).uid, source, deployment]).to_string().as_bytes())
    }

    fn expect(&self, base: &str) -> Result<()> {
        let changed = || refuse(StatusCode::CONFLICT, "somebody else has changed the code, so yours was not saved");
        if self.base() == base { Ok(()) } else { Err(changed()) }
    }

    fn is_built(&self) -> bool {
        matches!(self.package.origin(), Some(Origin::Source(_)))
    }

    /// A URL is not fetched: whoever wrote the Package would choose what this machine asks for.
    async fn files(&self, session: &Session) -> Result<Files> {
        let archive = if self.is_built() { &self.package.spec.source } else { &self.package.spec.deployment };
        match archive.content() {
            None => bail!("its Package has no code; give it some with 'fissile fn update'"),
            Some(Content::Oci(oci)) => bail!("its code is the image {}; change it there", oci.image),
            Some(Content::Url(url)) if store::parse_url(url).is_none() => {
                bail!("its code is downloaded from a URL; change it there, or replace it with 'fissile fn update'")
            }
            Some(_) => {}
        }
        ensure!(archive.sub_path.is_empty(), "its code is a part of an archive; change it with 'fissile fn update'");
        let (mut chunks, mut code) = (package::content(session, archive).await?, Vec::new());
        while let Some(chunk) = chunks.try_next().await? {
            code.extend_from_slice(&chunk);
            ensure!(code.len() <= ARCHIVE_LIMIT, "its code is over 16 MiB; change it with 'fissile fn update'");
        }
        Files::open(&code)
    }

    /// The document with `archive` in the place of the code that [`Self::files`] gives.
    fn with(&self, archive: &Archive) -> Result<Value> {
        let (mut document, is_built) = (self.document.clone(), self.is_built());
        match self.kind {
            Kind::Function => object::edit(&mut document, |Function { spec, .. }| {
                let inline = if is_built { &mut spec.source } else { &mut spec.deployment }.get_or_insert_default();
                let (Archive { r#type, literal, url, .. }, entrypoint) = (archive.clone(), inline.entrypoint.clone());
                // With no checksum, since `kubectl apply` would leave it beside the next code.
                **inline = InlineArchive { r#type, literal, url, entrypoint, ..InlineArchive::default() };
                Ok(())
            }),
            _ => object::edit(&mut document, |Package { spec, .. }| {
                let old = if is_built { &mut spec.source } else { &mut spec.deployment };
                let checksum = if old.sha256().is_some() { archive.checksum.clone() } else { Default::default() };
                *old = Archive { checksum, ..archive.clone() };
                Ok(())
            }),
        }?;
        finish(self.kind, &mut document).map(|()| document)
    }

    async fn for_the_page(&self, session: &Session, function: &Function, files: &Files) -> Result<Value> {
        let users = match self.kind {
            Kind::Package => referring(session, Kind::Function, (Kind::Package, self.document.name())).await?,
            _ => Vec::new(),
        };
        let others = Vec::from_iter(users.iter().map(Fields::name).filter(|name| *name != function.name_any()));
        Ok(json!({"base": self.base(), "files": files.list()?, "isBuilt": self.is_built(), "sharedWith": others}))
    }
}

pub async fn read(session: &Session, function: &Function) -> Result<Value> {
    let holder = Holder::of(session, function).await?;
    holder.for_the_page(session, function, &holder.files(session).await?).await
}

/// Gives the code as [`read`] would now.
pub async fn save(session: &Session, function: &Function, Edit { base, changes }: Edit) -> Result<Value> {
    let (cluster, holder) = (session.cluster().await?, Holder::of(session, function).await?);
    holder.expect(&base)?;
    let files = holder.files(session).await?;
    let bundle = files.change(&changes).and_then(|()| files.bundle()).map_err(|error| invalid(format!("{error:#}")))?;
    if bundle.size >= INLINE_LIMIT {
        gateway::upload(cluster, &session.namespace, &bundle, "the code").await?;
    }
    let (kind, archive) = (holder.kind, bundle.archive(INLINE_LIMIT));
    let edit = |live: &mut Value| {
        let holder = Holder::new(kind, live.take())?;
        holder.expect(&base)?;
        holder.with(&archive).map(|edited| *live = edited)
    };
    let written = Holder::new(kind, cluster.modify(kind, holder.document, &edit).await?)?;
    written.for_the_page(session, function, &files).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holder(kind: Kind, uid: &str, spec: Value) -> Holder {
        Holder::new(kind, json!({"metadata": {"name": "f", "namespace": "shop", "uid": uid}, "spec": spec})).unwrap()
    }

    #[test]
    fn other_code_or_another_object_is_a_conflict_and_another_setting_is_not() {
        let package =
            |uid, code, command| holder(Kind::Package, uid, json!({"source": {"literal": code}, "buildcmd": command}));
        let base = package("1", "YQ==", "build").base();
        assert!(package("1", "YQ==", "make").expect(&base).is_ok());
        assert!(package("1", "Yg==", "build").expect(&base).is_err());
        assert!(package("2", "YQ==", "build").expect(&base).is_err());
    }

    #[test]
    fn inline_code_is_written_back_into_the_function_with_its_entry_point() {
        let spec = json!({"environment": {"name": "python"}, "deployment": {"literal": "YQ==", "entrypoint": "run"}});
        let edited = holder(Kind::Function, "1", spec).with(&Archive::from_literal(b"b".to_vec())).unwrap();
        assert_eq!(edited.at("spec.deployment"), &json!({"type": "literal", "literal": "Yg==", "entrypoint": "run"}));
    }
}
