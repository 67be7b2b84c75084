//! The flags that say who may call a route or a function, and how often. A `-` removes a setting.

use anyhow::{Result, ensure};
use clap::Args;
use fissile_crds::{ApiKeys, Auth, FunctionSpec, HttpTriggerSpec};
use serde_json::Number;

use crate::flag_values::{count, set};

const NONE: &str = "-";

#[derive(Args)]
#[command(next_help_heading = "Access")]
pub struct RouteAccess {
    /// Ask for one of the values of this Secret as an API key; - stops asking
    #[arg(long, value_name = "SECRET")]
    api_keys: Option<String>,
    /// Ask for a token of this OpenID provider; - stops asking
    #[arg(long, value_name = "ISSUER")]
    jwt_issuer: Option<String>,
    /// Whom the token must be for
    #[arg(long, value_name = "AUDIENCE")]
    jwt_audience: Option<String>,
    /// Where the provider's keys are; - goes back to asking the issuer
    #[arg(long, value_name = "URL")]
    jwks_url: Option<String>,
    /// The most calls a second, over all routers; - removes the limit
    #[arg(long, value_name = "PER_SECOND", value_parser = rate)]
    rate_limit: Option<Rate>,
    /// The calls that may come at once [default: a second's worth]
    #[arg(long, value_name = "N", value_parser = count())]
    rate_burst: Option<i32>,
    /// Whose calls count together [default: route]
    #[arg(long, value_name = "WHO", value_parser = ["route", "address", "identity"])]
    rate_by: Option<String>,
}

#[derive(Clone)]
enum Rate {
    PerSecond(Number),
    Unlimited,
}

fn rate(text: &str) -> Result<Rate, &'static str> {
    match text {
        NONE => Ok(Rate::Unlimited),
        _ => text.parse().map(Rate::PerSecond).map_err(|_| "expected a number such as 10 or 0.5, or - for no limit"),
    }
}

/// The empty string for a `-`.
fn text(flag: &Option<String>) -> Option<&str> {
    flag.as_deref().map(|text| if text == NONE { "" } else { text })
}

impl RouteAccess {
    pub fn apply(&self, spec: &mut HttpTriggerSpec) -> Result<()> {
        self.authenticate(spec)?;
        self.limit(spec)
    }

    /// An empty value, as from a shell variable that is not set, makes the route invalid and not open.
    fn authenticate(&self, spec: &mut HttpTriggerSpec) -> Result<()> {
        let mut auth = spec.auth.take().unwrap_or_default();
        if let Some(secret) = &self.api_keys {
            auth.api_keys = (secret != NONE).then(|| ApiKeys { secret: secret.clone() });
        }
        match self.jwt_issuer.as_deref() {
            None => {}
            Some(NONE) => auth.jwt = None,
            Some(issuer) => auth.jwt.get_or_insert_default().issuer = issuer.into(),
        }
        if let Some(jwt) = &mut auth.jwt {
            set(&mut jwt.audience, &self.jwt_audience);
            set(&mut jwt.jwks_url, &text(&self.jwks_url));
        } else {
            ensure!(
                self.jwt_audience.is_none() && self.jwks_url.is_none(),
                "--jwt-audience and --jwks-url need --jwt-issuer"
            );
        }
        spec.auth = Some(auth).filter(|auth| **auth != Auth::default());
        Ok(())
    }

    fn limit(&self, spec: &mut HttpTriggerSpec) -> Result<()> {
        match &self.rate_limit {
            None => {}
            Some(Rate::Unlimited) => spec.rate_limit = None,
            Some(Rate::PerSecond(rate)) => spec.rate_limit.get_or_insert_default().per_second = Some(rate.clone()),
        }
        if let Some(limit) = &mut spec.rate_limit {
            set(&mut limit.burst, &self.rate_burst);
            set(&mut limit.by, &self.rate_by);
        } else {
            ensure!(
                self.rate_burst.is_none() && self.rate_by.is_none(),
                "--rate-burst and --rate-by need --rate-limit"
            );
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Access")]
pub struct FunctionAccess {
    /// A function that may call this one, as NAME, NAMESPACE/NAME or NAMESPACE/*; - removes all
    #[arg(long, value_name = "CALLER", value_delimiter = ',')]
    allow_caller: Vec<String>,
    /// The ServiceAccount of its pods, which needs the label fission.io/functions=allowed; - removes it
    #[arg(long, value_name = "NAME")]
    service_account: Option<String>,
}

impl FunctionAccess {
    pub fn apply(&self, spec: &mut FunctionSpec) {
        if !self.allow_caller.is_empty() {
            spec.allow_callers = self.allow_caller.iter().filter(|caller| *caller != NONE).cloned().collect();
        }
        set(&mut spec.service_account_name, &text(&self.service_account));
        // A container function may have named its account there.
        if let Some(pod) = spec.podspec.as_mut().filter(|_| self.service_account.is_some()) {
            (pod.service_account, pod.service_account_name) = (None, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::FromArgMatches;
    use serde_json::json;

    use super::*;

    fn parse<T: Args + FromArgMatches>(flags: &str) -> T {
        let command = T::augment_args(clap::Command::new("test").no_binary_name(true));
        T::from_arg_matches(&command.try_get_matches_from(flags.split(' ')).unwrap()).unwrap()
    }

    #[test]
    fn an_update_changes_only_what_it_names() {
        let mut spec = HttpTriggerSpec::default();
        let mut after = |flags| parse::<RouteAccess>(flags).apply(&mut spec).map(|()| json!(spec));
        after("--api-keys k --jwt-issuer https://id --jwt-audience shop --rate-limit 0.5 --rate-by identity").unwrap();
        let expected = json!({
            "auth": {"jwt": {"issuer": "https://id", "audience": "shop"}},
            "rateLimit": {"perSecond": 10, "by": "identity"},
        });
        assert_eq!(after("--api-keys - --rate-limit 10").unwrap(), expected);
        assert_eq!(after("--jwt-issuer - --rate-limit -").unwrap(), json!({}));
        assert!(after("--rate-burst 3").is_err() && after("--jwt-audience shop").is_err());
        assert_eq!(after("--api-keys=").unwrap(), json!({"auth": {"apiKeys": {}}}));
    }

    #[test]
    fn callers_are_replaced_as_a_list() {
        let mut spec = FunctionSpec::default();
        let mut after = |flags| {
            parse::<FunctionAccess>(flags).apply(&mut spec);
            json!(spec)
        };
        assert_eq!(after("--allow-caller a,b/* --allow-caller c"), json!({"allowCallers": ["a", "b/*", "c"]}));
        assert_eq!(after("--allow-caller - --service-account s"), json!({"serviceAccountName": "s"}));
    }
}
