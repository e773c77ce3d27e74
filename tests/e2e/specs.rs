//! The protocols in `specs/`: each has the state space that TLC finds, is not vacuous, and can go wrong.

use crate::support::{Folder, in_repo};

struct Protocol {
    name: &'static str,
    /// TLC's, on one worker.
    distinct: u64,
    depth: u64,
    actions: &'static [&'static str],
    /// A piece of the spec, and a replacement that breaks its safety.
    bug: (&'static str, &'static str),
}

const PAXOS_ACTIONS: &[&str] = &["Open", "Join", "Vote", "Propose", "Decide"];

const PROTOCOLS: &[Protocol] = &[
    Protocol {
        name: "LockServer",
        distinct: 6400,
        depth: 15,
        actions: &["Request", "Grant", "Acquire", "Release", "Reclaim"],
        bug: (r"grants' = [grants EXCEPT ![l] = @ \ {c}]", "UNCHANGED grants"),
    },
    Protocol {
        name: "TwoPhaseCommit",
        distinct: 415,
        depth: 11,
        actions: &["VoteYes", "VoteNo", "Count", "Obey", "AnnounceCommit", "AnnounceAbort"],
        bug: ("counted = Shard", "counted # {}"),
    },
    Protocol {
        name: "QuorumConsensus",
        distinct: 514,
        depth: 9,
        actions: &["Vote", "Collect", "Win", "Decide"],
        bug: ("ballots[n] = {}", r"c \notin ballots[n]"),
    },
    Protocol {
        name: "ShardedKv",
        distinct: 4356,
        depth: 12,
        actions: &["Write", "TakeOver", "HandOver"],
        bug: (r"transit' = transit \ {<<s, k, v>>}", "UNCHANGED transit"),
    },
    Protocol {
        name: "RingElection",
        distinct: 2016,
        depth: 12,
        actions: &["Stand", "Lead", "Pass"],
        bug: ("i > id[n]", "i + 1 >= id[n]"),
    },
    Protocol {
        name: "LearningSwitch",
        distinct: 8460,
        depth: 10,
        actions: &["Inject", "Deliver", "Flood", "Route"],
        bug: (r"IF y # a /\ <<a, y>> \notin learned", "IF y # a"),
    },
    Protocol {
        name: "ChordRing",
        distinct: 57479,
        depth: 27,
        actions: &["Join", "Stabilize", "Notify", "Inherit", "Promote", "Fail"],
        bug: (r"second[m] = n => first[m] \in members \ {n}", "TRUE"),
    },
    Protocol {
        name: "HybridBroadcast",
        distinct: 24700,
        depth: 16,
        actions: &["Start", "Relay", "Accept", "Hear", "LieToOne", "LieToAll", "Pretend"],
        bug: (r"\A m \in W : <<m, n>> \in heard", r"\E m \in W : <<m, n>> \in heard"),
    },
    Protocol {
        name: "Paxos",
        distinct: 7377,
        depth: 19,
        actions: PAXOS_ACTIONS,
        bug: (r"NoVote(Q, b) \/ HighestVote(Q, b, v)", "TRUE"),
    },
    Protocol {
        name: "FlexiblePaxos",
        distinct: 73061,
        depth: 23,
        actions: PAXOS_ACTIONS,
        bug: (r"Q \in VoteQuorum : Decide", r"Q \in JoinQuorum : Decide"),
    },
    Protocol {
        name: "MultiPaxos",
        distinct: 7712,
        depth: 18,
        actions: &["Join", "TakeOver", "Propose", "Vote", "Decide"],
        bug: (r"\A a \in Q : <<a, b>> \in joined", r"\E a \in Q : <<a, b>> \in joined"),
    },
    Protocol {
        name: "GuardedToken",
        distinct: 2187,
        depth: 8,
        actions: &["Deposit", "PayOut", "Transfer", "Approve", "TransferFrom", "Burn"],
        bug: ("/\\ ~entered\n  /\\ from # to", "/\\ from # to"),
    },
];

impl Protocol {
    fn read(&self, extension: &str) -> String {
        std::fs::read_to_string(in_repo(&format!("specs/{}.{extension}", self.name))).unwrap().replace("\r\n", "\n")
    }

    /// A folder with the protocol's `.cfg`, and `text` as its module.
    fn folder(&self, text: &str) -> (Folder, String) {
        let (folder, module) = (Folder::new(), format!("{}.tla", self.name));
        folder.write(&module, text);
        // With two slots, Multi-Paxos has millions of states.
        folder.write(&format!("{}.cfg", self.name), &self.read("cfg").replace("Slot = {s1, s2}", "Slot = {s1}"));
        (folder, module)
    }
}

#[test]
fn the_table_lists_every_protocol() {
    let table = std::fs::read_to_string(in_repo("specs/protocols.tsv")).unwrap();
    let listed: Vec<_> = table.lines().skip(1).map(|row| row.split(".tla").next().unwrap()).collect();
    assert_eq!(listed, PROTOCOLS.iter().map(|protocol| protocol.name).collect::<Vec<_>>());
}

#[test]
fn each_protocol_has_the_states_that_tlc_finds_and_every_action_fires() {
    for protocol in PROTOCOLS {
        let (folder, module) = protocol.folder(&protocol.read("tla"));
        let answer = folder.json(&["check", &module, "--coverage"]);
        assert_eq!(answer["result"], "ok", "{}", protocol.name);
        assert_eq!(
            (&answer["distinct"], &answer["depth"]),
            (&protocol.distinct.into(), &protocol.depth.into()),
            "{module}"
        );
        let coverage = answer["coverage"].as_array().unwrap().iter();
        let fired: Vec<_> =
            coverage.filter(|action| action["generated"] != 0).map(|action| &action["action"]).collect();
        assert_eq!(fired, protocol.actions, "{module}");
    }
}

#[test]
fn a_bug_planted_in_each_protocol_is_reported_as_violated() {
    for protocol in PROTOCOLS {
        let (text, (right, wrong)) = (protocol.read("tla"), protocol.bug);
        assert_eq!(text.matches(right).count(), 1, "{right} in {}", protocol.name);
        let (folder, module) = protocol.folder(&text.replace(right, wrong));
        let run = folder.run(&["infer", &module, "--json"]);
        let answer = run.json();
        assert_eq!((run.exit, &answer["result"]), (12, &"violated".into()), "{module}");
        assert!(answer["trace"].as_array().unwrap().len() > 2, "{module}");
    }
}
