//! Joins the shares of a key that was split among key groups.

/// Each share is a polynomial's values, one for each byte of the key, and then their x.
pub(super) fn combine(shares: &[Vec<u8>]) -> Option<Vec<u8>> {
    let points: Vec<(&u8, &[u8])> =
        shares.iter().map(|share| share.split_last()).collect::<Option<_>>()?;
    let mut key = vec![0; points.first()?.1.len()];
    for (x, values) in &points {
        // Lagrange's basis polynomial at zero.
        let others = points.iter().map(|(other, _)| **other).filter(|other| other != *x);
        let weight = others.fold(1, |weight, it| times(weight, times(it, inverse(it ^ **x))));
        key.iter_mut().zip(*values).for_each(|(byte, value)| *byte ^= times(*value, weight));
    }
    Some(key)
}

/// Multiplies in the finite field of AES. It has no branch on either factor, so its timing leaks
/// nothing.
fn times(a: u8, b: u8) -> u8 {
    (0..8)
        .rev()
        .fold(0, |product: u8, bit| (product << 1) ^ ((product >> 7) * 0x1b) ^ ((b >> bit & 1) * a))
}

fn inverse(a: u8) -> u8 {
    (0..254).fold(1, |power, _| times(power, a))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_two_points_of_a_line_give_its_start() {
        let share = |x: u8| vec![0x53 ^ times(0xca, x), x];
        for x in 2..=255 {
            assert_eq!(combine(&[share(1), share(x)]), Some(vec![0x53]));
        }
    }
}
