//! Holds caulk's loader to the real helmfile's results. It needs no host.
#![cfg(test)]

mod desk;
mod generated;
mod newer;
mod remote;
mod saved;
mod script;
mod secrets;

macro_rules! scripts {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            script::run(stringify!($name));
        }
    )*};
}

scripts!(bases commands environments errors functions hcl overrides parts releases sub_helmfiles values);
