//! What must hold once a command has been given again.

use caulk_e2e::Caulk;

use crate::story::{Act, Story};

/// Lists the images that are whole, each with its version, and then takes the lines that ran.
const SURVEY: &str = r#"for image in /var/lib/caulk/images/*; do
    [ -d "$image" ] || continue
    cd "$image/work"
    version=$(cat version)
    if [ -e bulk ]; then
        [ "$(tr -d "$version" <bulk | wc -c) $(wc -c <bulk) $(cat etc/site)" = "0 5242880 north" ]
    fi
    echo "${image##*/} $version"
done
echo ran; touch /srv/ran; cat /srv/ran; rm /srv/ran"#;

/// `cut_off` are the hosts and lines that died with no status, and so may have run twice.
pub(crate) fn check(story: &Story<'_>, act: Act, cut_off: &[(usize, String)], case: &str) {
    let site = story.site;
    for (index, host) in site.iter().enumerate() {
        let survey = host.try_sh(SURVEY);
        let (images, ran) =
            survey.stdout.split_once("ran\n").unwrap_or_else(|| panic!("{survey}\n{case}"));
        assert_eq!(images, act.images(index), "the images on host {}, {case}", index + 1);
        let mut ran: Vec<&str> = ran.lines().collect();
        for (_, line) in cut_off.iter().filter(|(host, _)| *host == index) {
            let repeat = ran.windows(2).position(|pair| pair == [line, line]);
            repeat.into_iter().for_each(|position| _ = ran.remove(position));
        }
        assert_eq!(ran, act.lines(index), "the lines on host {}, {case}", index + 1);
    }

    let plan = site.run("plan --check");
    assert!(plan.code == Some(0), "{plan}\n{case}");
    // A command may succeed with a warning that a master has no current copy.
    site.run("apply").succeeds().says("Nothing to do");
    let second = Caulk::new();
    let adopted = second.run(&site.fill("adopt --masters <host1> -i <key>"));
    assert!(adopted.code == Some(0) && !adopted.stderr.contains("warning"), "{adopted}\n{case}");
    let [own, kept] = [&site.caulk, &second].map(|it| it.run("status -o json").succeeds().json());
    assert_eq!(own, kept, "the master's record, {case}");
}
