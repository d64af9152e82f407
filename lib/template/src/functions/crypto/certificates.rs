//! X.509 certificates for servers, clients and their authorities.

use std::net::IpAddr;

use openssl::asn1::{Asn1Time, Asn1Type};
use openssl::bn::BigNum;
use openssl::nid::Nid;
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName,
    SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509Name, X509Ref};

use super::SLOW_WORK;
use super::keys::{self, Key};
use super::signature::sign;
use crate::error::Result;
use crate::functions::encoding::from_base64;
use crate::functions::parameter::{Argument, Parameter, mismatch};
use crate::{Context, Functions, Int, Object, Text, Value};

const SECONDS_A_DAY: i64 = 86_400;

pub(super) fn register(functions: &mut Functions) {
    functions.add("genCA", |context: &mut Context<'_>, name: String, days: Int| {
        Request::authority(name, days).issue(context, None, None)
    });
    functions.add(
        "genCAWithKey",
        |context: &mut Context<'_>, name: String, days: Int, key: Text| {
            Request::authority(name, days).issue(context, None, Some(key))
        },
    );
    functions.add("genSelfSignedCert", |context: &mut Context<'_>, name, ips, hosts, days| {
        Request::leaf(name, ips, hosts, days).issue(context, None, None)
    });
    functions.add(
        "genSelfSignedCertWithKey",
        |context: &mut Context<'_>, name, ips, hosts, days, key| {
            Request::leaf(name, ips, hosts, days).issue(context, None, Some(key))
        },
    );
    functions.add("genSignedCert", |context: &mut Context<'_>, name, ips, hosts, days, ca| {
        Request::leaf(name, ips, hosts, days).issue(context, Some(ca), None)
    });
    functions.add(
        "genSignedCertWithKey",
        |context: &mut Context<'_>, name, ips, hosts, days, ca, key| {
            Request::leaf(name, ips, hosts, days).issue(context, Some(ca), Some(key))
        },
    );
    functions.add("buildCustomCert", |certificate: Text, key: Text| -> Result<Value> {
        let pair =
            Pair { certificate: from_base64(&certificate)?.into(), key: from_base64(&key)?.into() };
        pair.open()?;
        Ok(Value::object(pair))
    });
}

/// A certificate and its key, in PEM.
#[derive(Clone)]
struct Pair {
    certificate: Text,
    key: Text,
}

impl Pair {
    fn open(&self) -> Result<(X509, Key)> {
        let certificate =
            X509::from_pem(&self.certificate).map_err(|_| "the certificate is not PEM")?;
        Ok((certificate, keys::from_pem(&self.key)?))
    }
}

impl Object for Pair {
    fn type_name(&self) -> &'static str {
        "sprig.certificate"
    }

    fn text(&self) -> Text {
        format!("{{{} {}}}", self.certificate, self.key).into()
    }

    fn data(&self) -> Value {
        Value::map(
            ["Cert", "Key"].map(|name| (name.to_owned(), self.field(name).unwrap_or_default())),
        )
    }

    fn field(&self, name: &str) -> Option<Value> {
        match name {
            "Cert" => Some(self.certificate.clone().into()),
            "Key" => Some(self.key.clone().into()),
            _ => None,
        }
    }
}

impl Parameter for Pair {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        argument.object("a certificate from `genCA` or `buildCustomCert`")
    }
}

/// A list of strings, or nil for none.
#[derive(Default)]
struct Names(Vec<String>);

impl Parameter for Names {
    fn accept(argument: Argument, context: &mut Context<'_>) -> Result<Self> {
        match argument.into_value() {
            Value::Nil => Ok(Self::default()),
            Value::List(list) => {
                let name = |item: &Value| String::accept(Argument::Value(item.clone()), context);
                list.iter().map(name).collect::<Result<_>>().map(Self)
            }
            other => Err(mismatch("a list", &other)),
        }
    }
}

struct Request {
    name: String,
    ips: Names,
    hosts: Names,
    days: i64,
    is_authority: bool,
}

impl Request {
    fn leaf(name: String, ips: Names, hosts: Names, Int(days): Int) -> Self {
        Self { name, ips, hosts, days, is_authority: false }
    }

    fn authority(name: String, days: Int) -> Self {
        Self { is_authority: true, ..Self::leaf(name, Names::default(), Names::default(), days) }
    }

    /// Without an issuer it signs itself, and without a key it gets a new one.
    fn issue(
        &self,
        context: &mut Context<'_>,
        issuer: Option<Pair>,
        key: Option<Text>,
    ) -> Result<Value> {
        context.spend(SLOW_WORK)?;
        let issuer = issuer.as_ref().map(Pair::open).transpose()?;
        let key =
            key.map_or_else(|| keys::rsa(context.random(), 2048), |pem| keys::from_pem(&pem))?;
        let subject = self.subject()?;
        let start = context.now().as_second();
        let end = start.saturating_add(self.days.saturating_mul(SECONDS_A_DAY));

        let mut builder = X509::builder()?;
        builder.set_version(2)?;
        builder.set_serial_number(
            &*BigNum::from_slice(&context.random().array::<16>()?)?.to_asn1_integer()?,
        )?;
        builder.set_subject_name(&subject)?;
        builder.set_not_before(&*Asn1Time::from_unix(start)?)?;
        builder.set_not_after(&*Asn1Time::from_unix(end)?)?;
        builder.set_pubkey(&key)?;
        let parent = issuer.as_ref().map(|(certificate, _)| certificate.as_ref());
        builder.set_issuer_name(parent.map_or(&subject, X509Ref::subject_name))?;
        self.add_purposes(&mut builder)?;
        self.add_identities(&mut builder, parent)?;

        let signer = issuer.as_ref().map_or(&key, |(_, key)| key);
        if parent.map(X509Ref::public_key).transpose()?.is_some_and(|its| !its.public_eq(signer)) {
            return Err("the authority's key does not belong to its certificate".into());
        }
        let certificate = sign(builder, signer)?.to_pem()?.into();
        Ok(Value::object(Pair { certificate, key: keys::to_pem(&key)?.into() }))
    }

    fn subject(&self) -> Result<X509Name> {
        let mut subject = X509Name::builder()?;
        if !self.name.is_empty() {
            // With its type given, a name may be longer than 64 characters, as in Go.
            subject.append_entry_by_nid_with_type(
                Nid::COMMONNAME,
                &self.name,
                Asn1Type::UTF8STRING,
            )?;
        }
        Ok(subject.build())
    }

    fn add_purposes(&self, builder: &mut X509Builder) -> Result<()> {
        let mut usage = KeyUsage::new();
        let mut constraints = BasicConstraints::new();
        if self.is_authority {
            usage.key_cert_sign();
            constraints.ca();
        }
        builder
            .append_extension(usage.critical().digital_signature().key_encipherment().build()?)?;
        builder.append_extension(ExtendedKeyUsage::new().server_auth().client_auth().build()?)?;
        Ok(builder.append_extension(constraints.critical().build()?)?)
    }

    fn add_identities(&self, builder: &mut X509Builder, parent: Option<&X509Ref>) -> Result<()> {
        let setting = builder.x509v3_context(parent, None);
        let mut extensions = Vec::new();
        if self.is_authority {
            extensions.push(SubjectKeyIdentifier::new().build(&setting)?);
        }
        if parent.is_some_and(|parent| parent.subject_key_id().is_some()) {
            extensions.push(AuthorityKeyIdentifier::new().keyid(true).build(&setting)?);
        }
        let mut names = SubjectAlternativeName::new();
        for host in &self.hosts.0 {
            names.dns(host);
        }
        for ip in &self.ips.0 {
            ip.parse::<IpAddr>().map_err(|_| format!("`{ip}` is not an IP address"))?;
            names.ip(ip);
        }
        if !self.hosts.0.is_empty() || !self.ips.0.is_empty() {
            extensions.push(names.build(&setting)?);
        }
        Ok(extensions.into_iter().try_for_each(|extension| builder.append_extension(extension))?)
    }
}
