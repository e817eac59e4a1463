Facter.add(:shelf) { setcode { 5 } }
