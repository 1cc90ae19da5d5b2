//! `checkout.line_items`: whether a cart is exactly what some requirements ask for.

use std::collections::HashMap;

use petgraph::{Graph, algo::dinics};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::checkout::{Item, list, quantity};

/// Requirements in one constraint. It bounds the flow, which the writer works out.
const REQUIREMENTS: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Requirement {
    pub quantity: u32,
    /// Those that are disclosed. With none, nothing meets it.
    pub acceptable: Vec<Item>,
}

impl Requirement {
    pub fn read_all(items: &Value) -> Option<Vec<Self>> {
        let read = |it: &Value| {
            let acceptable = match &it["acceptable_items"] {
                Value::Null => Vec::new(),
                shown => list(shown, Item::read)?,
            };
            Some(Self {
                quantity: quantity(it).filter(|it| *it > 0)?,
                acceptable,
            })
        };
        list(items, read).filter(|it| (1..=REQUIREMENTS).contains(&it.len()))
    }
}

/// Alternatives overlap, so giving each item to the first requirement that takes it can miss a fit.
pub(crate) fn fits(cart: &[(Item, u32)], requirements: &[Requirement]) -> bool {
    let mut graph = Graph::<(), u64>::new();
    let (source, sink, mut nodes) = (graph.add_node(()), graph.add_node(()), HashMap::new());
    for (item, quantity) in cart {
        let node = *nodes.entry(&item.id).or_insert_with(|| graph.add_node(()));
        graph.add_edge(node, sink, (*quantity).into());
    }
    for requirement in requirements {
        let (node, quantity) = (graph.add_node(()), requirement.quantity.into());
        graph.add_edge(source, node, quantity);
        for item in requirement
            .acceptable
            .iter()
            .filter_map(|it| nodes.get(&it.id))
        {
            graph.add_edge(node, *item, quantity);
        }
    }
    let bought: u64 = cart.iter().map(|(_, quantity)| u64::from(*quantity)).sum();
    let wanted: u64 = requirements.iter().map(|it| u64::from(it.quantity)).sum();
    bought == wanted && dinics(&graph, source, sink).0 == wanted
}
